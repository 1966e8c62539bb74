"""``python -m asset``."""

import sys

from asset.cli import main

if __name__ == "__main__":
    sys.exit(main())
