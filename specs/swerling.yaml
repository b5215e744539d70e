# A radar adds up the power of several pulses. The target's echo fades slowly, so its SNR is the same for
# all the pulses of one look, and exponential from look to look: Swerling's case 1.
name: Fluctuating radar target
let: {snr: 13dB, pulses: 10}
unknown: {s: exponential(mean=snr)}
h0: chi2(2)
h1: chi2(2, nc=2 * s)
samples: pulses
alpha: 1e-6
tail: right
rule: significance
