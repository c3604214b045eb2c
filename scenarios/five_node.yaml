# Five organisations, a flood on the whole network, a flood on one link, and a rush hour.
seed: 7
nodes:
  STA: {role: state_authority}
  RTA: {role: regional_authority}
  LTA: {role: local_authority}
  MT: {role: maintenance_team}
  SP: {role: supplier}
links: [STA-RTA, RTA-LTA, LTA-MT, LTA-SP, MT-SP, LTA-sensors]
training: {split: by_family}            # or iid, dirichlet
timeline:
  windows: 120
  floods:
    - {family: Syn, links: all, start: 20, end: 35}
    - {family: LDAP, links: [MT-SP], start: 60, end: 70}
  surges:                               # benign rush hour: must raise no alarm
    - {links: all, start: 90, end: 100, factor: 10}
attackers: []                           # such as {node: MT, does: flip_labels}
