from knnexp.cli.main import main

main()
