import sys

from merge_gate.transports.cli import main

sys.exit(main())
