verify: true
