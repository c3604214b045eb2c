# The network splits twice. The first split leaves no quorum, so the chain halts until it heals.
# The second cuts off one node while a link is flooded, and the other four go on.
seed: 7
timeline:
  windows: 90
  floods:
    - {family: Syn, links: all, start: 25, end: 40}
    - {family: LDAP, links: [MT-SP], start: 55, end: 62}
network: {jitter_ms: 30, loss: 0.02, duplication: 0.02}
faults:
  - {partition: [[STA, RTA], [LTA, MT, SP]], start: 10, end: 30}
  - {partition: [[STA]], start: 50, end: 65}
  - {crash: RTA, start: 72, end: 80}
