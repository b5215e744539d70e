"""The keys of a spec. The reader, the JSON Schema and the reference page all follow this list."""

KEYS = {
    "name": "A title for reports.",
    "let": "Names for numbers, such as {snr: 13dB}. Any number of the spec may be an expression of them.",
    "h0": "The distribution when all is well: the null hypothesis.",
    "h1": "The distribution when the alarm should sound.",
    "features": "In place of h0 and h1: independent features by name, each with its own h0 and h1.",
    "data": "In place of h0 and h1: a file of scores. Its keys: file, score, label, h1, sheet, decimal.",
    "samples": "Independent observations for each decision. Default 1.",
    "priors": "The probabilities of h0 and h1. One of the two is enough.",
    "costs": "The costs of a false_alarm and of a miss.",
    "alpha": "The highest acceptable P_FA. With rate it may be a frequency, such as 1/year.",
    "tail": "Which values a significance test finds extreme.",
    "approximation": "clt treats the sample mean as normal in a significance test.",
    "rule": "One rule or a list. Default: every rule that the spec has the inputs for.",
    "randomize": "Whether a discrete rule may flip a coin. Default: yes, except for significance.",
    "reject": "A region of your own to evaluate, such as x >= 6, or a list of outcomes.",
    "rate": "Decisions per s, min, h, day or year (365.25 days), such as 10/s.",
    "confidence": "With data: how sure the true P_FA is to be at most alpha. Default 0.95.",
    "beta": "For monitor: the highest acceptable P_Miss. Without it, monitor never decides for H0.",
    "effect": "For monitor on a normal h0 without h1: the size of shift to look for. Default: the sd.",
}
