pytest_plugins = ["thenar.testing"]
