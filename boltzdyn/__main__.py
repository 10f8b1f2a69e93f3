from boltzdyn.cli.main import main

main()
