"""Random charts and plans, each run from its definition in the manual."""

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
)
from tests.support.random_specs.laws import Scenario, pick

DRAWS = 4_000_000  # for one figure, which gives a run length of 40 a standard error of 0.3%
MOST_RUNS = 600_000
BLOCK = 50_000
LONGEST_RUN = 2000  # that is simulated; a chart may never alarm, if only H1 can raise it
SETTLED_SHARE = 0.2  # of the runs under H0; by the time that so few are left, they have forgotten their start
LEAST_SPREAD = 0.8  # but only if the run length's sd is this share of its mean, as it is near a geometric law
REPEATS = 4  # runs under H1 from each settled state


class Steps:
    """Independent steps under a hypothesis, drawn in blocks since each call of SciPy is slow."""

    def __init__(self, scenario, hypothesis, step_of):
        self.draw = lambda count: step_of(scenario.draw(hypothesis, count))
        self.left = self.draw(BLOCK)

    def take(self, count):
        if count > len(self.left):
            self.left = np.concatenate([self.left, self.draw(max(count, BLOCK))])
        taken, self.left = self.left[:count], self.left[count:]
        return taken


def affordable_runs(scenario, length):
    return int(min(DRAWS / length / math.sqrt(scenario.draws_per_step), MOST_RUNS))


def run_chart(states, steps, update, distance, limit):
    """The length of each run, and the states of the runs that were left when few were."""
    lengths, running, settled = np.zeros(len(states)), np.arange(len(states)), None
    while len(running):
        states = update(states, steps.take(len(states)))
        lengths[running] += 1
        assert lengths[running[0]] < 50 * LONGEST_RUN, "the chart does not alarm"
        going_on = distance(states) < limit * (1 - ROUNDING)
        states, running = states[going_on], running[going_on]
        if settled is None and len(running) < SETTLED_SHARE * len(lengths):
            settled = states
    return lengths, settled


def check_chart(scenario, design, step_of, update, distance=np.positive, limit=None):
    """The chart alarms once the `distance` of its state reaches the limit, by default the printed one."""
    quiet, changed = (Steps(scenario, hypothesis, step_of) for hypothesis in (0, 1))
    rule = update, distance, limit or float(design["alarm"].split()[-1])

    def start(length):
        return np.zeros((affordable_runs(scenario, length), *quiet.left.shape[1:]))

    assert design["run_length"] >= scenario.spec.get("run_length", 1)
    has_settled = False
    if design["run_length"] < LONGEST_RUN:
        lengths, settled = run_chart(start(design["run_length"]), quiet, *rule)
        assert_is_mean(design, "run_length", lengths)
        assert_is_chance(design, "p_fa", lengths <= scenario.spec["horizon"])
        has_settled = lengths.std() > LEAST_SPREAD * lengths.mean() > 10
    if design["delay"] < LONGEST_RUN:  # a chart on x can be all but blind to a fall in spread
        assert_is_mean(design, "delay", run_chart(start(4 * design["delay"]), changed, *rule)[0])
        if has_settled:
            settled = settled[: affordable_runs(scenario, REPEATS * design["delay"])]
            lengths, _ = run_chart(settled.repeat(REPEATS, axis=0), changed, *rule)
            assert_is_mean(design, "steady_delay", lengths.reshape(-1, REPEATS).mean(axis=1))


def as_chart(scenario, rule, limit=None, **keys):
    """The scenario with a run length to design for or, now and then, the given limit."""
    random = scenario.random
    goal = {"limit": limit} if limit and random.random() < 0.25 else {"run_length": short(random, 20, 60)}
    scenario.spec |= {"rule": rule, "horizon": int(random.integers(2, 60))} | goal | keys
    return scenario


def add_up(sums, steps):
    return np.maximum(0, sums + steps)


def larger_side(sums):
    return np.maximum(sums[:, 0], sums[:, 1])


def side_of_h1(scenario):
    (mean, sd), (changed, _) = map(scenario.moments_of_reading, (0, 1))
    return -1 if changed < mean - ROUNDING * sd else 1


def random_cusum(random):
    return as_chart(laws.any_pair(random), "cusum", short(random, 1, 2.5))


def check_cusum(scenario, design):
    check_chart(scenario, design, lambda drawn: scenario.statistic("llr", drawn), add_up)


def with_reference(scenario, **keys):
    mean, sd = scenario.moments_of_reading(0)
    digits = pick(scenario.random, [1, 2]) - math.floor(math.log10(2 * sd))
    k = round(mean + side_of_h1(scenario) * sd * scenario.random.uniform(0.25, 0.8), digits)
    return as_chart(scenario, "cusum", round(sd * scenario.random.uniform(1, 2), digits), reference=k, **keys)


def random_reference_cusum(random):
    return with_reference(laws.one_variable(random))


def check_reference_cusum(scenario, design):
    k = scenario.spec["reference"]
    side = -1 if k < scenario.moments_of_reading(0)[0] else 1
    check_chart(scenario, design, lambda drawn: side * (scenario.reading(drawn) - k), add_up)


def random_two_sided_cusum(random):
    if random.random() < 0.6:
        return with_reference(laws.one_variable(random, laws.SYMMETRIC), tail="two")
    # On log L it needs a shift, and tails that are not heavy.
    names = ("normal({a}, {b}", "normal(100", "laplace({a}", "scipy.logistic", "normal(normal")
    shifts = {text: law for text, law in laws.SYMMETRIC.items() if text.startswith(names)}
    return as_chart(laws.one_variable(random, shifts), "cusum", short(random, 1.5, 3), tail="two")


def check_two_sided_cusum(scenario, design):
    center = scenario.laws[0][0].mean()

    def one_side(drawn):
        if "reference" not in scenario.spec:
            return scenario.statistic("llr", drawn)
        k = scenario.spec["reference"]
        return np.sign(k - center) * (scenario.reading(drawn) - k)

    def both_sides(drawn):
        return np.column_stack([one_side(drawn), one_side([2 * center - drawn[0]])])

    check_chart(scenario, design, both_sides, add_up, larger_side)


def random_shiryaev_roberts(random):
    return as_chart(laws.any_pair(random), "shiryaev-roberts", short(random, 8, 30))


def check_shiryaev_roberts(scenario, design):
    def ratio(drawn):
        return np.exp(np.minimum(scenario.statistic("llr", drawn), 500))

    check_chart(scenario, design, ratio, lambda r, ratios: (1 + r) * ratios)


def random_ewma(random):
    keys = {"weight": short(random, 0.08, 0.6)} if random.random() < 0.8 else {}
    return as_chart(laws.one_variable(random), "ewma", short(random, 1.2, 2), **keys)


def check_ewma(scenario, design):
    weight, (mean, sd) = design["weight"], scenario.moments_of_reading(0)
    check_chart(
        scenario,
        design,
        lambda drawn: scenario.reading(drawn) - mean,
        lambda z, deviations: (1 - weight) * z + weight * deviations,
        {"left": np.negative, "right": np.positive, "two": np.abs}[design["tail"]],
        design["limit"] * sd * math.sqrt(weight / (2 - weight)),
    )


def random_shewhart(random):
    scenario = laws.one_variable(random)
    if random.random() < 0.3:
        return as_chart(scenario, "shewhart")
    tail = pick(random, ["two", "left" if side_of_h1(scenario) < 0 else "right"])
    return as_chart(scenario, "shewhart", short(random, 0.5, 2), tail=tail)


def check_shewhart(scenario, design):
    """The JSON gives the region as text, such as `mean <= 2 or mean >= 5`, which is also Python."""
    assert design["run_length"] >= scenario.spec.get("run_length", 1) * (1 - ROUNDING)
    assert design["steady_delay"] == design["delay"]
    statistic = design["statistic"].split()[2]
    for hypothesis, name in enumerate(("run_length", "delay")):
        values = scenario.statistic(statistic, scenario.draw(hypothesis, affordable_runs(scenario, 1)))
        assert_is_chance(design, f"1 / {name}", in_text(design["alarm"], values), 1 / design[name])
    expected = 1 - (1 - 1 / design["run_length"]) ** scenario.spec["horizon"]
    assert math.isclose(design["p_fa"], expected, rel_tol=1e-8)


def in_text(region, values):
    comparisons = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "=": np.equal}
    is_inside = np.zeros(len(values), bool)
    for piece in region.split(" or "):
        words = piece.split()
        terms = [values if word.isalpha() else float(word) for word in words[::2]]
        tests = [comparisons[sign](*terms[place : place + 2]) for place, sign in enumerate(words[1::2])]
        is_inside |= np.all(tests, axis=0) if tests else piece == "always"
    return is_inside


def random_sprt(random):
    scenario = laws.any_pair(random)
    if random.random() < 0.3:
        scenario.spec["limit"] = [-short(random, 1, 4), short(random, 1, 5)]
        if random.random() < 0.5:
            scenario.spec["max_samples"] = int(random.integers(2, 30))
    else:
        scenario.spec |= {
            "alpha": pick(random, [1e-4, 0.01, 0.05, 0.1]),
            "beta": pick(random, [0.01, 0.1, 0.2]),
        }
    scenario.spec["rule"] = "sprt"
    return scenario


def check_sprt(scenario, design):
    assert_at_most(design, design["p_fa"], scenario.spec.get("alpha", 1))
    assert_at_most(design, design["p_miss"], scenario.spec.get("beta", 1))
    lower, upper = design["limit"]
    for hypothesis, error in enumerate(("p_fa", "p_miss")):
        steps = Steps(scenario, hypothesis, lambda drawn: scenario.statistic("llr", drawn))
        sums, samples = np.zeros(
            (2, affordable_runs(scenario, 2 * design[f"expected_samples_h{hypothesis}"]))
        )
        running = np.arange(len(sums))
        while len(running) and samples[running[0]] != design["max_samples"]:
            sums[running] += steps.take(len(running))
            samples[running] += 1
            running = running[(lower + ROUNDING < sums[running]) & (sums[running] < upper - ROUNDING)]
        assert_is_mean(design, f"expected_samples_h{hypothesis}", samples)
        is_right = (sums > ROUNDING) == hypothesis
        assert_is_chance(design, error, ~is_right)
        # Weighted by L or 1 / L, these runs give the other hypothesis's error too, however small it is.
        weights = np.exp(-np.abs(sums)) * is_right
        largest = 1 if design["max_samples"] else math.exp(-upper if hypothesis else lower)
        assert_is_mean(design, "p_fa" if hypothesis else "p_miss", weights, largest)


def random_staged(random):
    chance = random.random()
    if chance < 0.15:
        low = short(random, 0.05, 0.6)
        rates = random.permutation([low, round(low + short(random, 0.15, 0.3), 3)]).tolist()
        spec = {f"h{number}": f"bernoulli({rate})" for number, rate in enumerate(rates)}
        spec |= {
            "rule": "staged",
            "stages": 2,
            "alpha": pick(random, [0.05, 0.1]),
            "beta": pick(random, [0.1, 0.2]),
        }
        return Scenario(spec, [[stats.bernoulli(rate)] for rate in rates], random)
    if chance < 0.3:
        lot = int(random.integers(40, 200))
        defects = [round(lot * level / 10) for level in laws.random_levels(random, 2)]
        spec = {f"h{number}": f"hypergeometric({lot}, {count}, 1)" for number, count in enumerate(defects)}
        scenario = Scenario(spec, [[stats.hypergeom(lot, count, 1)] for count in defects], random)
    else:
        scenario = laws.one_variable(random)
        del scenario.spec["samples"]
    side, (mean, sd) = side_of_h1(scenario), scenario.moments_of_reading(0)
    sizes, stages = random.integers(1, 7, random.integers(2, 5)), []
    for size, total in zip(sizes.tolist(), sizes.cumsum().tolist(), strict=True):
        sds = (1.2, 1.2) if total == sizes.sum() else (random.uniform(-1, 0.3), random.uniform(1.5, 2.5))
        accept, reject = (round(total * mean + side * each * sd * math.sqrt(total), 2) for each in sds)
        if scenario.discrete:
            accept = round(accept)
            reject = accept + side * max(1, round(abs(reject - accept)))
        stages.append({"samples": size, "accept": accept, "reject": reject})
    if random.random() < 0.3:
        del stages[0][pick(random, ["accept", "reject"])]
    scenario.spec |= {"rule": "staged", "stages": stages, "tail": "left" if side < 0 else "right"}
    return scenario


def check_staged(scenario, design):
    assert_at_most(design, design["p_fa"], scenario.spec.get("alpha", 1))
    assert_at_most(design, design["p_miss"], scenario.spec.get("beta", 1))
    side = -1 if design["tail"] == "left" else 1
    for hypothesis, error in enumerate(("p_fa", "p_miss")):
        (law,), runs = scenario.laws[hypothesis], affordable_runs(scenario, design["max_samples"] / 2)
        sums, samples, rejected = np.zeros(runs), np.zeros(runs), np.zeros(runs, bool)
        running, so_far = np.arange(runs), 0
        for stage, reached in zip(design["stages"], design[f"p_reached_h{hypothesis}"], strict=True):
            assert_is_chance(design, "p_reached", np.arange(runs) < len(running), reached)
            size = stage["samples"]
            if "hypergeometric" in scenario.spec["h0"]:  # all stages draw from one lot
                left = law.args[1] - sums[running].astype(int)
                sums[running] += scenario.random.hypergeometric(left, law.args[0] - so_far - left, size)
            else:
                sums[running] += (
                    scenario.draw(hypothesis, size * len(running))[0].reshape(size, -1).sum(axis=0)
                )
            so_far += size
            samples[running] = so_far
            accept = -np.inf if stage["accept"] is None else side * stage["accept"]
            reject = np.inf if stage["reject"] is None else side * stage["reject"]
            rejected[running] = side * sums[running] >= reject
            running = running[(side * sums[running] > accept) & ~rejected[running]]
        assert not len(running)
        assert_is_chance(design, error, rejected != hypothesis)
        assert_is_mean(design, f"expected_samples_h{hypothesis}", samples, design["max_samples"])


# For each kind of spec: how to draw one, and how to check its design.
KINDS = {
    "cusum": (random_cusum, check_cusum),
    "reference": (random_reference_cusum, check_reference_cusum),
    "two-sided": (random_two_sided_cusum, check_two_sided_cusum),
    "shiryaev-roberts": (random_shiryaev_roberts, check_shiryaev_roberts),
    "ewma": (random_ewma, check_ewma),
    "shewhart": (random_shewhart, check_shewhart),
    "sprt": (random_sprt, check_sprt),
    "staged": (random_staged, check_staged),
}
