"""How often the rule of agreement blames a right rewrite, and passes a wrong one."""

from collections import Counter

import click
import numpy as np

from benchmarks.agreement.corpus import FAR_ABOVE_ROUNDING, Half, examples


@click.command(help=__doc__)
@click.argument("half", type=click.Choice(["design", "held-out"]), default="held-out")
def main(half: Half) -> None:
    right: Counter[str] = Counter()
    wrong: Counter[str] = Counter()
    for example in examples(half):
        rung = example.check_the_right_one()
        right[rung.verdict] += 1
        if rung.failure:
            click.echo(f"false alarm: {example}: {' | '.join(rung.failure.lines()[:3])}")
        with np.errstate(all="ignore"):
            if mistaken := example.check_a_wrong_one():
                wrong[mistaken.verdict] += 1
                if mistaken.verdict != "disagree":
                    click.echo(f"{mistaken.verdict} on a mistake: {example}, seed {example.seed}")
    click.echo(f"{right.total()} right rewrites: {dict(right)}")
    click.echo(f"{wrong.total()} mistakes, {FAR_ABOVE_ROUNDING:,}× the rounding: {dict(wrong)}")


if __name__ == "__main__":
    main()
