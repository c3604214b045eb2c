# Five members watch three roadside units, while a convoy drives past. Needs the extra `vanet`.
# The links and the timeline follow from the `vanet` section.
seed: 7
vanet:
  units:
    RSU1: LTA           # one member: a flood here is `suspected` at most
    RSU2: [STA, RTA]    # two share it: a flood here is an `attack`
    RSU3: [MT, SP]
  simulation:
    seconds: 150
    road: {length: 4500}
    units: {at: [500, 1800, 3100]}
    vehicles: {count: 40, entering: 40}
    attacks:
      - {victim: RSU1, attackers: 6, rate: 50, start: 25, end: 35}
      - {victim: RSU2, attackers: 2, rate: 10, start: 70, end: 85}
    jams:               # benign: must raise no alarm
      - {at: RSU3, start: 90, end: 150}
