"""The versions that this package shares with the program."""

VERSION = "0.4.0"
FORMAT_VERSION = 1
