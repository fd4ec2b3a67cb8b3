"""`python -m emberwood.spark` prints the jar's path, for `--jars`."""

from ._jar import jar_path

print(jar_path())
