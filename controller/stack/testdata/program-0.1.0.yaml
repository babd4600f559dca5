# Every field of a Program in release 0.1.0, with the empty values that it left out of the project file.
configuration:
  # null
  size: {type: Number, default: 9007199254740993}
  blank: {type: "", default: ""}
  bare: {}
packages:
  # null
  localcloud: 1.0.0
variables:
  text: "<a> & \"b\"\né"
  nested: {inner: null, list: [1.5, null, {}]}
outputs: {}
resources:
  empty:
    type: localcloud:index:Thing
    properties: {}
    options: {aliases: [], dependsOn: [], import: "", version: "", providers: {}, customTimeouts: {create: ""}}
  found:
    type: localcloud:index:Thing
    get: {id: abc, state: {name: found}}
    options:
      # protect
      deleteBeforeReplace: true
  full:
    type: localcloud:index:Thing
    properties:
      # null
      name: full
      value: {fn::secret: "${text}"}
    options:
      additionalSecretOutputs: [value]
      aliases: [old]
      customTimeouts: {create: 1m, update: 2m, delete: 3m}
      deleteBeforeReplace: false
      dependsOn: ["${empty}"]
      ignoreChanges: [value]
      import: def
      parent: ${found}
      protect: false
      provider: ${cloud}
      providers:
        # null
        localcloud: ${cloud}
      version: 1.0.0
