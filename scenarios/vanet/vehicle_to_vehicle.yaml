# Six vehicles flood a seventh that drives among them.
units: {at: [2000, 5000, 10000]}
vehicles: {count: 60}
attacks:
  - {victim: vehicle, attackers: 6, rate: 50, start: 180, end: 240}
