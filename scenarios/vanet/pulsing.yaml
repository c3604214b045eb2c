# The attackers send for two seconds, and are silent for three.
units: {at: [2000, 5000, 10000]}
vehicles: {count: 60}
attacks:
  - {victim: RSU2, attackers: 6, rate: 50, start: 180, end: 205, burst: 2, pause: 3}
