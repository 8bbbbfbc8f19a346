import json

import pages

print(json.dumps({"leaks": pages.LEAKS}))
