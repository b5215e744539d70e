# Eight symbols of unit energy on a circle, three bits each, in white Gaussian noise. ebn0 is Eb/N0.
name: 8-PSK symbols
let: {ebn0: 10dB, noise: 1 / (6 * ebn0), r: sqrt(1/2)}
hypotheses:
  s0: {dist: mvnormal, mean: [1, 0], cov: [[noise, 0], [0, noise]]}
  s1: {dist: mvnormal, mean: [r, r], cov: [[noise, 0], [0, noise]]}
  s2: {dist: mvnormal, mean: [0, 1], cov: [[noise, 0], [0, noise]]}
  s3: {dist: mvnormal, mean: [-r, r], cov: [[noise, 0], [0, noise]]}
  s4: {dist: mvnormal, mean: [-1, 0], cov: [[noise, 0], [0, noise]]}
  s5: {dist: mvnormal, mean: [-r, -r], cov: [[noise, 0], [0, noise]]}
  s6: {dist: mvnormal, mean: [0, -1], cov: [[noise, 0], [0, noise]]}
  s7: {dist: mvnormal, mean: [r, -r], cov: [[noise, 0], [0, noise]]}
rule: ml
