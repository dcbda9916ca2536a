from jaxbn.cli.main import command

command()
