def main(customer: str, deal_id: str, total: float) -> dict[str, object]:
    message = f"Dear {customer}, last week we quoted you {total:,.2f}. Shall we go ahead?"
    return {"deal_id": deal_id, "total": total, "message": message}
