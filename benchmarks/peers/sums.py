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


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
