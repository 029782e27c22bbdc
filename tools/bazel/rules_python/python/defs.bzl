"""The two names that Bazel's built-in tools load from rules_python."""

def py_binary(**attributes):
    native.py_binary(**attributes)  # buildifier: disable=native-py

def py_test(**attributes):
    native.py_test(**attributes)  # buildifier: disable=native-py
