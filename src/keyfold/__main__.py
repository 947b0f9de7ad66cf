from keyfold.cli.main import main

main()
