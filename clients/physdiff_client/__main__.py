import sys

from physdiff_client.cli import main

sys.exit(main())
