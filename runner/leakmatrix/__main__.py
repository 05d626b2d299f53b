"""Starts the command line."""

import gc


def main() -> None:
    # The imports make no garbage, and looking for some takes a fifth of their time.
    gc.disable()
    from leakmatrix import cli

    gc.freeze()
    gc.enable()
    cli.main()


if __name__ == "__main__":
    main()
