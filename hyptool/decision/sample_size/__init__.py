"""The smallest sample size at which a rule's error meets a target.

`search`, `strategy` and `error_function` search over whole numbers, whatever those stand for. The other
modules hold what is known about samples, which shortens that search.
"""
