"""Random specs for one decision at a time: unknowns, goals, arms, and many hypotheses or actions."""

import math

import numpy as np
from scipy import stats

from tests.support.brute import short
from tests.support.random_specs import laws
from tests.support.random_specs.agreement import (
    ROUNDING,
    assert_at_most,
    assert_is_chance,
    assert_is_mean,
    in_region,
    inside,
)
from tests.support.random_specs.laws import Scenario, pick

TRIALS = 800_000  # which give a probability of 0.05 a standard error of 0.5% of itself

# The law of a parameter s, for a positive m.
PRIORS = {
    "exponential(mean={m})": lambda m: stats.expon(scale=m),
    "gamma(3, scale={m} / 3)": lambda m: stats.gamma(3, scale=m / 3),
    "lognormal(log({m}), 0.4)": lambda m: stats.lognorm(0.4, scale=m),
    "uniform({m} / 2, 2 * {m})": lambda m: stats.uniform(m / 2, 1.5 * m),
    "rayleigh({m})": lambda m: stats.rayleigh(scale=m),
    "weibull(3, {m})": lambda m: stats.weibull_min(3, scale=m),
    "scipy.truncnorm(a=-2, b=inf, loc={m}, scale={m} / 3)": lambda m: stats.truncnorm(-2, np.inf, m, m / 3),
    "table({{1: 0.25, 2: 0.5, 5: 0.25}})": lambda m: stats.rv_discrete(values=([1, 2, 5], [0.25, 0.5, 0.25])),
}
# Draws given s, and whether their sum is sufficient for it.
CONDITIONALS = {
    "normal({s}, 1.5)": (lambda random, s: random.normal(s, 1.5), True),
    "poisson({s})": (lambda random, s: random.poisson(s), True),
    "exponential({s})": (lambda random, s: random.exponential(1 / s), True),
    "gamma(2.5, scale={s})": (lambda random, s: random.gamma(2.5, s), True),
    "binomial(8, {s} / (4 + {s}))": (lambda random, s: random.binomial(8, s / (4 + s)), True),
    "geometric(1 / (1 + {s}))": (lambda random, s: random.geometric(1 / (1 + s)), True),
    "poisson(3 + 2 * {s})": (lambda random, s: random.poisson(3 + 2 * s), True),
    "chi2(2, nc={s})": (lambda random, s: random.noncentral_chisquare(2, s), False),
    "f(2, 16, nc={s})": (lambda random, s: random.noncentral_f(2, 16, s), False),
    "t(9, nc={s})": (lambda random, s: random.normal(s) / np.sqrt(random.chisquare(9, s.shape) / 9), False),
    "normal(0, {s})": (lambda random, s: random.normal(0, s), False),
    "laplace({s}, 1)": (lambda random, s: random.laplace(s), False),
    "rice({s}, 1)": (lambda random, s: np.sqrt(random.noncentral_chisquare(2, s * s)), False),
    "weibull(2, {s})": (lambda random, s: s * random.weibull(2, s.shape), False),
}


class Compound:
    """Draws whose parameter is `factor` times a draw from `prior`, shared by so many of them."""

    def __init__(self, draw, prior, shared_by=1, factor=1):
        self.draw, self.prior, self.shared_by, self.factor = draw, prior, shared_by, factor

    def rvs(self, size, random_state):
        values = self.prior.rvs(size=size // self.shared_by, random_state=random_state)
        return self.draw(random_state, self.factor * np.tile(values, self.shared_by).astype(float))


def random_unknown(random):
    """One `unknown`, or a law in a parameter's place. Its size is a name of `let`, in dB."""
    text, prior_text, decibels = pick(random, CONDITIONALS), pick(random, PRIORS), short(random, 2, 8)
    (draw, has_sufficient_sum), prior = CONDITIONALS[text], PRIORS[prior_text](10 ** (decibels / 10))
    spec = {"let": {"gain": f"{decibels}dB", "m": "gain"}, "h0": text.format(s="1/2")}
    h0 = Compound(draw, stats.randint(1, 2), factor=0.5)
    is_in_expression = "+" in text
    if is_in_expression or random.random() < 0.65:
        samples = pick(random, [1, 2, 4, 7]) if has_sufficient_sum else 1
        spec |= {"unknown": {"u": prior_text.format(m="m")}, "h1": text.format(s="u"), "samples": samples}
        h1 = Compound(draw, prior, samples)
        if random.random() < 0.3:
            spec["h0"], h0 = text.format(s="(u / 4)"), Compound(draw, prior, samples, 1 / 4)
        rule = pick(random, ["significance", "neyman-pearson", "map", "minimax"])
    else:
        samples = pick(random, [1, 1, 3])
        spec |= {"h1": text.format(s=prior_text.format(m="m")), "samples": samples}
        h1 = Compound(draw, prior)
        rule = "significance" if samples > 1 else pick(random, ["neyman-pearson", "map", "minimax"])
    spec |= {"rule": rule, "alpha": short(random, 0.02, 0.2), "priors": {"h1": short(random, 0.2, 0.6)}}
    return Scenario(spec | {"tail": pick(random, ["right", "two"])}, [[h0], [h1]], random)


def trials_for(scenario):
    return int(TRIALS / math.sqrt(scenario.draws_per_step))


def check_binary(scenario, design):
    """The errors are those of the region and coin in the JSON."""
    for hypothesis, error in enumerate(("p_fa", "p_miss")):
        values = scenario.statistic(design["statistic"], scenario.draw(hypothesis, trials_for(scenario)))
        alarms, coin = in_region(design["reject"], values), scenario.random.random(len(values))
        for piece in design["randomize"]:
            alarms |= inside(piece, values) & (coin < piece["probability"])
        assert_is_chance(design, error, alarms != hypothesis)
    if design["rule"] in ("significance", "neyman-pearson"):
        assert_at_most(design, design["p_fa"], scenario.spec["alpha"])


def random_goal(random):
    scenario, rule = laws.any_pair(random), pick(random, ["recall", "precision", "capacity"])
    prior = short(random, 0.05, 0.4)
    goal = {"recall": (0.5, 0.95), "precision": (1.1 * prior, 1.6 * prior), "capacity": (0.03, 0.3)}[rule]
    scenario.spec |= {"rule": rule, rule: short(random, *goal), "priors": {"h1": prior}}
    scenario.spec["randomize"] = random.random() < 0.7
    return scenario


def check_goal(scenario, design):
    check_binary(scenario, design)
    rule, prior = design["rule"], scenario.spec["priors"]["h1"]
    p_alarm = prior * design["power"] + (1 - prior) * design["p_fa"]
    assert math.isclose(design["p_alarm"], p_alarm, rel_tol=1e-8)
    if p_alarm:
        assert math.isclose(design["precision"], prior * design["power"] / p_alarm, rel_tol=1e-8)
    goal, reached = scenario.spec[rule], design[{"recall": "power", "capacity": "p_alarm"}.get(rule, rule)]
    low, high = (reached, goal) if rule == "capacity" else (goal, reached)
    assert_at_most(design, low, high)
    if scenario.spec["randomize"] and design["p_fa"] and design["p_miss"]:  # nothing is then left to spare
        assert_at_most(design, high, low * (1 + design["relative_error"]))


def random_actions(random, hypotheses):
    count = random.integers(2, 6)
    costs = random.choice([0, 0.5, 1, 2, 3, 5, 10], (count, len(hypotheses)))
    costs[np.arange(len(hypotheses)) % count, np.arange(len(hypotheses))] = 0
    return {
        f"do{number}": dict(zip(hypotheses, row, strict=True)) for number, row in enumerate(costs.tolist())
    }


def random_hypotheses(random):
    scenario, rule = laws.many_hypotheses(random), pick(random, ["ml", "map", "min-cost"])
    names = list(scenario.spec["hypotheses"])
    twentieths = 1 + random.multinomial(20 - len(names), random.dirichlet(np.ones(len(names))))
    scenario.spec |= {"rule": rule, "priors": dict(zip(names, (twentieths / 20).tolist(), strict=True))}
    if rule == "min-cost":
        scenario.spec["actions"] = random_actions(random, names)
    return scenario


def random_two_hypotheses_with_actions(random):
    scenario, prior = laws.any_pair(random), short(random, 0.1, 0.6)
    actions = {
        "pass": {"h1": short(random, 5, 20)},
        "review": {"h0": short(random, 0.5, 2), "h1": short(random, 0.5, 2)},
        "block": {"h0": short(random, 3, 10)},
    }
    order = random.permutation(list(actions)).tolist()
    scenario.spec |= {"rule": "min-cost", "priors": {"h0": round(1 - prior, 2), "h1": prior}}
    scenario.spec["actions"] = {name: actions[name] for name in order}
    return scenario


def check_choices(scenario, design):
    """The confusion matrix is that of the cheapest choice by SciPy's densities, and that of the regions."""
    truths, choices = list(design["confusion"]), list(design["shares"])
    priors = np.array([scenario.spec["priors"][truth] for truth in truths])
    costs = 1 - np.eye(len(truths))
    if design["rule"] == "min-cost":
        costs = np.array([[scenario.spec["actions"][choice].get(t, 0) for t in truths] for choice in choices])
    weighted_costs = costs if design["rule"] == "ml" else costs * priors
    trials = 2 * trials_for(scenario) // len(truths)
    losses = np.zeros(trials)
    for number, truth in enumerate(truths):
        drawn = scenario.draw(number, trials)
        logs = np.array([scenario.log_likelihood(each, drawn) for each in range(len(truths))])
        risks = weighted_costs @ np.exp(logs - logs.max(axis=0))
        chosen = (risks <= risks.min(axis=0) * (1 + 1e-12)).argmax(axis=0)  # a tie goes to the first
        losses += priors[number] * costs[chosen, number]
        if design["method"] == "simulated":  # its entries have no stated error
            continue
        values = scenario.statistic(design["statistic"], drawn) if design["regions"] else None
        for place, (choice, entry) in enumerate(design["confusion"][truth].items()):
            assert_is_chance(design, f"P[{choice} | {truth}]", chosen == place, entry)
            if design["regions"]:
                events = in_region(design["regions"][choice], values)
                assert_is_chance(design, f"P[the region of {choice} | {truth}]", events, entry)
    assert_is_mean(design, "expected_cost" if design["rule"] == "min-cost" else "p_err", losses, costs.max())


def arms_scenario(random, spec, is_rate, control, treatment):
    """An arm is a rate, or else a mean and an sd."""
    text = "bernoulli({})" if is_rate else "normal({}, {})"
    spec["arms"] = {"control": text.format(*control), "treatment": text.format(*treatment)}
    return Scenario(
        spec, [(stats.bernoulli if is_rate else stats.norm)(*arm) for arm in (control, treatment)], random
    )


def random_arms(random):
    is_rate, size = random.random() < 0.55, round(10 ** random.uniform(0.7, 3.3))
    spec = {
        "samples": size,
        "ratio": pick(random, [1, 1, 0.25, 0.5, 1.5, 4]),
        "test": pick(random, ["fisher", "z"] if is_rate else ["welch", "student"]),
        "alpha": pick(random, [0.01, 0.05, 0.1]),
    }
    side = pick(random, [-1, 1])
    spec["tail"] = pick(random, ["two", "left" if side < 0 else "right"])
    effect = side * random.uniform(1, 4) * math.sqrt(2 / size)
    if is_rate:
        rate = short(random, 0.01, pick(random, [0.1, 0.9]))
        changed = float(np.clip(rate + effect * math.sqrt(rate * (1 - rate)), 0.002, 0.99))
        return arms_scenario(random, spec, True, [rate], [round(changed, 4)])
    treatment = [round(10 + 2 * effect, 3), pick(random, [2, short(random, 0.5, 6)])]
    return arms_scenario(random, spec, False, [10, 2], treatment)


def fisher_pvalues(counts, sizes, tail):
    """The p of each table, from the hypergeometric law of the treatment's count given the total."""
    totals, places = np.unique(counts[0] + counts[1], return_inverse=True)
    table = np.zeros((len(totals), sizes[1] + 1))
    for row, total in zip(table, totals, strict=True):
        masses = np.exp(stats.hypergeom.logpmf(np.arange(sizes[1] + 1), sum(sizes), sizes[1], total))
        if tail == "two":
            rising = np.sort(masses)
            row[:] = rising.cumsum()[np.searchsorted(rising, masses * (1 + 1e-7), "right") - 1]
        else:
            row[:] = masses.cumsum() if tail == "left" else masses[::-1].cumsum()[::-1]
    return table[places, counts[1]]


def simulated_pvalues(random, arms, sizes, test, tail):
    alternative = {"two": "two-sided", "left": "less", "right": "greater"}[tail]
    if test in ("welch", "student"):
        control, treatment = (
            (
                random.normal(arm.mean(), arm.std() / math.sqrt(size), TRIALS),
                arm.std() * np.sqrt(random.chisquare(size - 1, TRIALS) / (size - 1)),
                size,
            )
            for arm, size in zip(arms, sizes, strict=True)
        )
        return stats.ttest_ind_from_stats(*treatment, *control, test == "student", alternative).pvalue
    counts = [random.binomial(size, arm.mean(), TRIALS) for arm, size in zip(arms, sizes, strict=True)]
    if test == "fisher":
        return fisher_pvalues(counts, sizes, tail)
    pooled = sum(counts) / sum(sizes)
    with np.errstate(invalid="ignore"):  # with no spread there is no p, and so no alarm
        z = (counts[1] / sizes[1] - counts[0] / sizes[0]) / np.sqrt(
            pooled * (1 - pooled) * sum(1 / n for n in sizes)
        )
    return 2 * stats.norm.sf(np.abs(z)) if tail == "two" else stats.norm.sf(z if tail == "right" else -z)


def check_arms(scenario, design):
    spec, (control, treatment) = scenario.spec, scenario.laws
    sizes = spec["samples"], math.ceil(spec["samples"] * spec["ratio"])
    assert sizes == (design["n_control"], design["n_treatment"])
    for name, arms in (("p_fa", (control, control)), ("power", (control, treatment))):
        pvalues = simulated_pvalues(scenario.random, arms, sizes, spec["test"], spec["tail"])
        assert_is_chance(design, name, pvalues <= spec["alpha"] * (1 + ROUNDING))


KINDS = {
    "unknown": (random_unknown, check_binary),
    "goal": (random_goal, check_goal),
    "hypotheses": (random_hypotheses, check_choices),
    "actions": (random_two_hypotheses_with_actions, check_choices),
    "arms": (random_arms, check_arms),
}
