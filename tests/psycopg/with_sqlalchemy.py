"""The ORM and reflection, over the driver that the URL names."""

import sys

from sqlalchemy import ForeignKey, create_engine, exc, inspect, select
from sqlalchemy.dialects.postgresql import JSONB, insert
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, relationship


class Base(DeclarativeBase):
    pass


class Customer(Base):
    __tablename__ = "customers"
    id: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    orders: Mapped[list[Order]] = relationship()


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)
    customer_id: Mapped[int] = mapped_column(ForeignKey("customers.id"))
    items: Mapped[dict] = mapped_column(JSONB)


def main(dsn, driver):
    was_preloaded = driver in sys.modules
    engine = create_engine(dsn.replace("postgresql:", f"postgresql+{driver}:"), isolation_level="SERIALIZABLE")
    Base.metadata.create_all(engine)
    with Session(engine) as session:
        session.add(Customer(name="O'Neil", orders=[Order(items={"tea": 2}), Order(items={"jam": 1})]))
        session.commit()
        session.execute(insert(Customer).values(name="O'Neil").on_conflict_do_nothing())
        teas = session.scalars(select(Order.items["tea"].as_integer()).where(Order.items.has_key("tea"))).all()
        session.add(Customer(name="O'Neil"))
        try:
            session.commit()
        except exc.IntegrityError as error:
            refusal = type(error.orig).__name__
    columns = [column["name"] for column in inspect(engine).get_columns("orders")]
    Base.metadata.drop_all(engine)
    return {"teas": teas, "refusal": refusal, "columns": columns, "was_preloaded": was_preloaded}
