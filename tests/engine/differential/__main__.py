"""Shrinks the program of a failing seed to the statements that the failure needs."""

import argparse
import sys
from pathlib import Path

from programs import Failure

from .generator import Generator
from .trial import Mismatch, Trial


def shrink(generator, fails):
    """Drops whole statements before their parts, and goes round until none can be dropped."""
    dropped = set()

    def visit(statements):
        statements = [statement for statement in statements if statement not in dropped]
        if not statements:
            return
        if fails(dropped | set(statements)):
            dropped.update(statements)
        elif len(statements) == 1:
            visit(statements[0].nested())
        else:
            visit(statements[len(statements) // 2:])
            visit(statements[:len(statements) // 2])

    while True:
        before = len(dropped)
        visit([statement for name in generator.reachable(dropped)
               for statement in generator.functions[name].nested()])
        if len(dropped) == before:
            return dropped


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quern", type=Path)
    parser.add_argument("seed", type=int)
    parser.add_argument("folder", type=Path, help="receives random.S and its program")
    options = parser.parse_args()
    quern, folder = str(options.quern.resolve()), options.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    generator = Generator(options.seed)
    try:
        Trial(generator, folder).check_all(quern)
        sys.exit(f"seed {options.seed} passes")
    except Mismatch as mismatch:
        print(mismatch, flush=True)
        settings = mismatch.settings

    def fails(dropped):
        try:
            Trial(generator, folder, dropped).check(quern, *settings)
        except Failure as failure:
            return failure

    failure = fails(shrink(generator, fails))
    print(f"{folder}/random.S: {failure or 'fails only now and then'}")


main()
