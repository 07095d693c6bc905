import sys

from vgnsl_plugin.cli import main

if __name__ == "__main__":
    sys.exit(main())
