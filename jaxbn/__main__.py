import sys

from jaxbn.cli.main import command

sys.exit(command())
