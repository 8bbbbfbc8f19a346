"""The entry point. It imports nothing until it knows what was asked."""

import gc
import os
import sys


def main() -> None:
    gc.set_threshold(50_000)  # by default, a tenth of a check's own time would go on searching for garbage
    if len(sys.argv) == 3 and sys.argv[1] == "hook":
        # It runs before every tool call. Compiling its source each time would take several times as long as it does.
        sys.dont_write_bytecode = False
        from assay.hosts import HOSTS, hook

        if sys.argv[2] in HOSTS:
            os._exit(hook.main(sys.argv[2]))  # and tidying up the interpreter would take a tenth as long

    from assay import cli

    sys.exit(cli.main(sys.argv[1:]))


if __name__ == "__main__":
    main()
