# A Signalbox scenario. Every key has a default, so remove what you do not need.
# Times are window numbers, and a span runs from `start` up to, not including, `end`.
# To try a line that is commented out, remove its `#`.

seed: 7                                 # the same seed gives the same run

# The organisations. Each trains on its own flows, watches its own links and votes.
nodes:
  STA: {role: state_authority}
  RTA: {role: regional_authority}
  LTA: {role: local_authority}
  MT: {role: maintenance_team}
  SP: {role: supplier}                  # with `validator: false`, it votes but seals no blocks

# The links that are watched for floods. One end may be outside, such as sensors or uplink.
links: [STA-RTA, RTA-LTA, LTA-MT, LTA-SP, MT-SP, LTA-sensors]

data:
  paths: []                             # labelled CSV or Parquet files; none: generated traffic

training:
  split: by_family                      # who holds which attack families; or iid, dirichlet
  detectors: [gru, cnn, lstm, dnn, svm]
  rounds: 30
  aggregation: peer_review              # or fedavg, median, trimmed_mean and others

timeline:
  windows: 120                          # one second each
  floods:                               # with your own data, name families that it has
    - {family: Syn, links: all, start: 20, end: 35}
    - {family: LDAP, links: [MT-SP], start: 60, end: 70}
    #- {family: UDP, links: [STA-RTA], start: 75, end: 85, rate: 800, shape: pulse}
  surges:                               # a benign rush hour, which must raise no alarm
    - {links: all, start: 90, end: 100, factor: 10}

# Nodes that stop, and ledger channels that fail.
#faults:
#  - {crash: RTA, start: 10, end: 20}
#  - {partition: [[STA]], start: 40, end: 50}

# Members that lie. Five members withstand one.
#attackers:
#  - {node: MT, does: flip_labels}
