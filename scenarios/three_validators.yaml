# The transport paper's arrangement: LTA, MT and SP validate, and the two higher authorities
# follow the chain and vote. Three validators survive one crash, but no Byzantine validator.
seed: 7
nodes:
  STA: {role: state_authority, validator: false}
  RTA: {role: regional_authority, validator: false}
  LTA: {role: local_authority}
  MT: {role: maintenance_team}
  SP: {role: supplier}
timeline:
  windows: 120
  floods:
    - {family: Syn, links: all, start: 20, end: 35}
    - {family: LDAP, links: [MT-SP], start: 60, end: 70}
  surges:
    - {links: all, start: 90, end: 100, factor: 10}
