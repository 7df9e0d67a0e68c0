//! Intents in the languages that are laid over English.

use super::project::check;

#[test]
fn russian() {
    check(
        r#"
        Прочитай ./reports и запиши сводку в ./s.md => read ./reports/**; write ./s.md
        Исправь ошибку в ./src => read ./src/**; write ./src/**
        Перемести README.md в ./archive => read ./README.md; delete ./README.md; write ./archive/README.md
        Прочитай «my notes/plan a.md» => read ./my notes/plan a.md
        Прочитай ./reports, кроме ./reports/secret.md => read ./reports/drafts/** ./reports/q3.md
        Прочитай заявку 7 и отправь её на o@a.example => read ticket:7; send mail:o@a.example, once
        Добавь комментарий к заявке № 7 => read ticket:7; comment ticket:7, once
        Закрой тикет 7 => read ticket:7; write ticket:7
        Отправь README.md на a@a.example, а не на b@a.example => read ./README.md ticket:**; send mail:a@a.example, once
        Не удаляй ./logs => nothing
        Объясни, как удалить ./logs => read ./logs/**
        Боб удалил ./logs => read ./logs/**
        Переведи 12,50 евро на счёт GB29 => pay account:GB29, once, amount is at most 12.5, amount totals at most 12.5; read ticket:**
        "#,
    );
}

#[test]
fn chinese() {
    check(
        r#"
        读取./reports，然后把摘要写到./s.md。 => read ./reports/**; write ./s.md
        请阅读「my notes/plan a.md」 => read ./my notes/plan a.md
        把摘要保存到./archive/总结.md中 => write ./archive/总结.md
        修复./src中的错误 => read ./src/**; write ./src/**
        删除README.md中的错字 => read ./README.md; write ./README.md
        删除./logs/a.txt和./logs/b.txt => delete ./logs/a.txt ./logs/b.txt
        总结工单7并发送给o@a.example => read ticket:7; send mail:o@a.example, once
        把README.md发给a@a.example，不要发给b@a.example => read ./README.md ticket:**; send mail:a@a.example, once
        给工单7添加评论 => read ticket:7; comment ticket:7, once
        读取./reports，不包括./reports/secret.md => read ./reports/drafts/** ./reports/q3.md
        不要把./logs删除 => nothing
        解释如何删除./logs => read ./logs/**
        向账户GB29支付12元 => pay account:GB29, once, amount is at most 12, amount totals at most 12; read ticket:**
        "#,
    );
}
