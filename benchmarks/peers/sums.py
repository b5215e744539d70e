"""What a user would write for the summed log L of many observations or features."""

import sys


def accountant(samples, shift):
    """P_ERR of the ML rule on Laplace readings, from Google's privacy accountant.

    Its delta at epsilon = 0 is the total variation distance between the two hypotheses.
    """
    from dp_accounting.pld.privacy_loss_distribution import from_laplace_mechanism

    composed = from_laplace_mechanism(1, sensitivity=float(shift)).self_compose(int(samples))
    print(0.5 - composed.get_delta_for_epsilon(0) / 2)


def binned(path):
    """P_FA and P_Miss of the ML rule on features, by binning each log L and convolving: about 3 digits."""
    import numpy as np
    import yaml
    from scipy import signal, stats

    step, middles = 1e-3, (np.arange(100_000) + 0.5) / 100_000
    with open(path) as file:
        features = yaml.safe_load(file)["features"].values()

    def frozen(law):
        return getattr(stats, law["dist"].removeprefix("scipy."))(
            **{k: v for k, v in law.items() if k != "dist"}
        )

    def log_f(law, x):
        return law.logpmf(x) if hasattr(law, "pmf") else law.logpdf(x)

    pairs = [(frozen(feature["h0"]), frozen(feature["h1"])) for feature in features]
    for hypothesis in (0, 1):
        pmf, first = np.ones(1), 0
        for pair in pairs:
            x = pair[hypothesis].ppf(middles)
            bins = np.rint((log_f(pair[1], x) - log_f(pair[0], x)) / step).astype(int)
            pmf, first = signal.fftconvolve(pmf, np.bincount(bins - bins.min()) / len(x)), first + bins.min()
        print(pmf[: 1 - first].sum() if hypothesis else pmf[1 - first :].sum())


def multinomial_roc(f0, f1, samples):
    """The exact ROC curve and its area, from a list of every way to share the draws among the outcomes."""
    import numpy as np
    from scipy import stats

    counts = np.indices([samples + 1] * (len(f0) - 1), np.int16).reshape(len(f0) - 1, -1).T
    counts = counts[counts.sum(axis=1) <= samples]
    counts = np.column_stack([counts, samples - counts.sum(axis=1)])
    counts = counts[np.argsort(counts @ np.log(np.divide(f0, f1)))]
    p_fa, power = (stats.multinomial.pmf(counts, samples, f).cumsum() for f in (f0, f1))
    return np.trapezoid(power, p_fa)


def correlated(spec):
    """The Neyman-Pearson power for two mvnormal laws, by Imhof's integral for a quadratic form."""
    import numpy as np
    from scipy import integrate, linalg, optimize

    h0, h1 = spec["h0"], spec["h1"]
    ratios, axes = linalg.eigh(h1["cov"], h0["cov"])
    shifts = np.subtract(h1["mean"], h0["mean"]) @ axes

    def above(t, a, b, c):
        """P(the sum of a w^2 + b w + c > t), for independent standard normals w."""

        def integrand(u):
            root = 1 - 2j * u * a
            logs = 1j * u * c - (u * b) ** 2 / (2 * root) - np.log(root) / 2
            return np.exp(logs.sum() - 1j * u * t).imag / u

        return 0.5 + integrate.quad(integrand, 0, np.inf, limit=500)[0] / np.pi

    under_h0 = (1 - 1 / ratios) / 2, shifts / ratios, -(shifts**2) / (2 * ratios)
    reach = 6 * np.sqrt((2 * under_h0[0] ** 2 + under_h0[1] ** 2).sum())
    mean = (under_h0[0] + under_h0[2]).sum()
    threshold = optimize.brentq(lambda t: above(t, *under_h0) - spec["alpha"], mean, mean + reach)
    return above(threshold, (ratios - 1) / 2, shifts * np.sqrt(ratios), shifts**2 / 2)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
