# No attack: the traffic crawls past RSU2, and the whole convoy gathers in its range.
units: {at: [2000, 5000, 10000]}
vehicles: {count: 60}
jams:
  - {at: RSU2, start: 120, end: 300}
