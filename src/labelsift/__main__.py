from labelsift.cli import main

main()
