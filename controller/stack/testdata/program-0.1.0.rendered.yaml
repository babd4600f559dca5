"configuration":
    "bare": {}
    "blank":
        "default": ""
    "size":
        "default": 9007199254740993
        "type": "Number"
"name": "app"
"packages":
    "localcloud": "1.0.0"
"resources":
    "empty":
        "options":
            "customTimeouts": {}
        "type": "localcloud:index:Thing"
    "found":
        "get":
            "id": "abc"
            "state":
                "name": "found"
        "options":
            "deleteBeforeReplace": true
        "type": "localcloud:index:Thing"
    "full":
        "options":
            "additionalSecretOutputs":
                - "value"
            "aliases":
                - "old"
            "customTimeouts":
                "create": "1m"
                "delete": "3m"
                "update": "2m"
            "deleteBeforeReplace": false
            "dependsOn":
                - "${empty}"
            "ignoreChanges":
                - "value"
            "import": "def"
            "parent": "${found}"
            "protect": false
            "provider": "${cloud}"
            "providers":
                "localcloud": "${cloud}"
            "version": "1.0.0"
        "properties":
            "name": "full"
            "value":
                "fn::secret": "${text}"
        "type": "localcloud:index:Thing"
"runtime": "yaml"
"variables":
    "nested":
        "inner": null
        "list":
            - 1.5
            - null
            - {}
    "text": "<a> & \"b\"\né"
