import sys

from merge_gate.transports.action.run import main

sys.exit(main())
