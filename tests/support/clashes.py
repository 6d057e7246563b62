"""Merges that git calls clean. Each situation is (ancestor, branch, base)."""

STEPS = "".join(f"    def step_{number}(self):\n        return {number}\n\n" for number in range(4))
SETTINGS = "".join(f'  "setting_{number}": {number},\n' for number in range(6))
LOG = "# Changelog\n\n## {}\n\n- Keep the cart.\n{}\n## 1.0.0\n\n- First.\n".format


def cart(top="", end=""):
    return {"cart.py": f"class Cart:\n{top}{STEPS}{end}"}


def total(value):
    return f"    @property\n    def total(self):\n        return {value}\n\n"


def settings(top="", end=""):
    return {"settings.json": f'{{\n{top}{SETTINGS}  "last": true{end}\n}}\n'}


def sql(*names, folder="db/migrations"):
    return {f"{folder}/{name}.sql": f"create table {name.rpartition('_')[2]} (id int);\n" for name in names}


def alembic(revision, parent):
    return {f"alembic/versions/{revision}_step.py": f"revision: str = '{revision}'\ndown_revision = {parent!r}\n"}


def django(name, *parents, app="shop"):
    listed = "".join(f"        ({parent.split('.')[0]!r}, {parent.split('.')[1]!r}),\n" for parent in parents)
    return {
        f"{app}/migrations/{name}.py": f"class Migration(migrations.Migration):\n    dependencies = [\n{listed}    ]\n"
    }


def lock(*names):
    return {"pnpm-lock.yaml": "packages:\n" + "".join(f"\n  {name}:\n    size: {name}\n" for name in names)}


NUMBER = (sql("0001_users"), sql("0002_coupons"), sql("0002_tags"))
KEY = (settings(), settings(end=',\n  "retries": 5'), settings(top='  "retries": 3,\n'))
DEFINITION = (cart(), cart(end=total("self.net + self.tax")), cart(top=total("self.net")))
PARENT = (alembic("aa", None), alembic("bb", "aa"), alembic("cc", "aa"))
RELEASE = (
    {"CHANGELOG.md": LOG("Unreleased", "")},
    {"CHANGELOG.md": LOG("Unreleased", "- Sort wishlists.\n")},
    {"CHANGELOG.md": LOG("1.1.0", "")},
)
LOCK = (
    lock("a@1", "m@1", "x@1", "z@1"),
    lock("a@1", "m@1", "x@1", "m@2", "z@1") | {"package.json": '{"m": "2"}\n'},
    lock("a@1", "m@2", "x@1", "z@1"),
)
NAME = (
    {"prices.py": "def price(amount):\n    return amount\n"},
    {"order.py": "from prices import price\n"},
    {"prices.py": "def net_cost(amount):\n    return amount\n"},
)
