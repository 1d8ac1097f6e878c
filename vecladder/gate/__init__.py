"""Is the working tree slower than a base commit, or does it differ in results or memory?"""
