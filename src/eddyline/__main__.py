"""python -m eddyline"""

from eddyline.cli.app import main

if __name__ == "__main__":
    main()
