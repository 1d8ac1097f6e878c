from vecladder.cli import main

main()
