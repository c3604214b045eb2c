# Many attackers, each barely faster than an honest vehicle at its fastest.
units: {at: [2000, 5000, 10000]}
vehicles: {count: 60}
attacks:
  - {victim: RSU2, attackers: 15, rate: 2, start: 180, end: 205}
