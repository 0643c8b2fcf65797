import sys

from hybridopt.cli.main import main

sys.exit(main())
