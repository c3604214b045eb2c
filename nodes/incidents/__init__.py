"""From a flow table and a model to attacked targets, incidents and proposed rules."""
