verify: true
infer_owner_from: [access_points]
