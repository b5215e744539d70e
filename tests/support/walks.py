"""Steps from the text of laws, and charts run on random data."""

import math

import numpy as np

from hyptool.probability.walks.step_laws import Pair, log_ratio_step
from hyptool.spec.laws import parse_law


def law(text):
    return parse_law(text, "law")


def ratio_steps(h0, h1, samples=1):
    """The laws of log L under H0 and under H1."""
    pairs = [Pair(law(h0), law(h1), samples)]
    return log_ratio_step(pairs, 0), log_ratio_step(pairs, 1)


def simulated_lengths(update, alarms, start):
    """The step at which each run alarms. `start` has a state for each run, along its first axis."""
    states, lengths, step = start, [], 0
    while len(states):
        step += 1
        states = update(states)
        alarmed = alarms(states)
        lengths += [step] * int(alarmed.sum())
        states = states[~alarmed]
    return np.array(lengths)


def assert_is_mean(value, sample):
    """The value is within 4 standard errors of the sample's mean."""
    assert abs(value - sample.mean()) <= 4 * sample.std() / math.sqrt(len(sample)) + 1e-9
