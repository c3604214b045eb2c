# Five members watch three roadside units, while a convoy drives past. Needs the extra `vanet`.
# The links and the timeline follow from the `vanet` section.
seed: 7
vanet:
  units:
    RSU1: LTA           # one member: a flood here is `suspected` at most
    RSU2: [STA, RTA]    # two share it: a flood here is an `attack`
    RSU3: [MT, SP]
  simulation:
    seconds: 200
    road: {length: 6000}
    units: {at: [700, 2100, 3500]}
    vehicles: {count: 60}
    attacks:
      - {victim: RSU1, attackers: 6, rate: 50, start: 35, end: 50}
      - {victim: RSU2, attackers: 2, rate: 10, start: 85, end: 100}
    jams:               # benign: must raise no alarm
      - {at: RSU3, start: 110, end: 200}
