from rulesight.cli import main

main()
