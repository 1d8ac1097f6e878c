"""Recording a project's commits with asv."""
