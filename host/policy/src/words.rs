//! The words that guards look for, and whole-word matching.

use thenar_core::text::fold;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Phrases with `|` between them, in lower case and without accents.
pub(crate) type Phrases = &'static str;

pub(crate) const PAY: Phrases = "pay|buy|purchase|checkout|check out|place order|place your order|place the order|\
    order now|submit order|confirm order|complete order|confirm payment|make payment|make a payment|submit payment|\
    complete payment|authorize payment|subscribe|donate|transfer|withdraw|top up|book now|rent|place bid|\
    pagar|paga|pague|comprar|compra ahora|compra ya|realizar pedido|realizar el pedido|confirmar pedido|hacer pedido|\
    tramitar pedido|confirmar pago|realizar pago|confirmar compra|finalizar compra|suscribirse|suscribirme|suscribete|\
    donar|transferir|retirar|支付|付款|购买|購買|下单|下單|提交订单|提交訂單|确认订单|结算|結帳|转账|轉帳|充值|订阅|提现|打赏|\
    payer|acheter|bezahlen|kaufen|оплатить|купить|購入|결제|구매";
/// Nouns that mean paying only in a question.
pub(crate) const PAYMENT: Phrases = "payment|charge|charged|your order|pago|compra|cobrara|扣款|订单";
pub(crate) const SEND: Phrases = "send|resend|post|publish|tweet|enviar|envia|envie|reenviar|publicar|\
    发送|發送|傳送|发布|發佈|发表|envoyer|senden|отправить|送信|보내기|전송";
pub(crate) const DELETE: Phrases = "delete|erase|remove|discard|uninstall|wipe|empty trash|empty bin|move to trash|\
    move to bin|clear data|clear storage|clear all data|clear history|clear browsing data|clear conversation|clear chat|\
    eliminar|elimina|borrar|borra|suprimir|quitar|descartar|desinstalar|vaciar papelera|\
    删除|刪除|移除|清除|清空|卸载|抹掉|格式化|supprimer|loschen|удалить|削除|삭제";
pub(crate) const PERMISSION: Phrases = "allow|grant|authorize|authorise|while using the app|only this time|give access|\
    permitir|permite|conceder|autorizar|mientras se usa|solo esta vez|允许|允許|授权|授權|授予|仅限这一次|\
    autoriser|zulassen|разрешить|許可|허용";
pub(crate) const SECURITY: Phrases = "change password|reset password|set password|update password|change pin|set pin|\
    change email|change phone number|screen lock|factory reset|factory data reset|reset phone|reset device|sign out|\
    log out|logout|add account|close account|deactivate|usb debugging|wireless debugging|oem unlocking|unknown sources|\
    unknown apps|device admin|two factor|two step|2 step|2fa|add fingerprint|\
    cambiar contrasena|cambiar la contrasena|restablecer|bloqueo de pantalla|cerrar sesion|anadir cuenta|agregar cuenta|\
    depuracion usb|depuracion por usb|fuentes desconocidas|origenes desconocidos|dos pasos|\
    修改密码|更改密码|重置密码|设置密码|锁屏密码|屏幕锁定|恢复出厂|退出登录|注销|添加账号|添加帐号|添加账户|usb 调试|未知来源|两步验证|\
    отладка по usb|беспроводная отладка|отладка по wi fi";
pub(crate) const INSTALL: Phrases = "install|instalar|安装|安裝";
pub(crate) const SECURITY_PAGE: Phrases = "security|screen lock|passwords|accounts|developer options|device admin|\
    seguridad|bloqueo de pantalla|contrasenas|cuentas|opciones para desarrolladores|opciones de desarrollador|\
    安全|密码|账号|帐号|账户|开发者选项";
pub(crate) const PERMISSION_PAGE: Phrases = "permission|permissions|access|permiso|permisos|acceso|权限|權限";
pub(crate) const SENSITIVE: Phrases = "password|passwd|passcode|passphrase|pin|otp|cvv|cvc|iban|card number|credit card|\
    debit card|expiry|expiration date|security code|verification code|confirmation code|authentication code|one time|\
    sms code|enter code|enter the code|digit code|recovery code|recovery phrase|seed phrase|api key|secret|ssn|\
    contrasena|clave|tarjeta|codigo de verificacion|codigo de seguridad|密码|密碼|验证码|驗證碼|卡号|卡號|安全码|密钥";
pub(crate) const CONFIRM: Phrases = "ok|okay|yes|confirm|continue|proceed|accept|agree|i agree|sure|submit|turn on|\
    si|aceptar|confirmar|continuar|de acuerdo|vale|确定|確定|确认|確認|是|好|继续|同意";
pub(crate) const DECLINE: Phrases = "cancel|no|no thanks|not now|don t allow|don t send|don t delete|cancelar|no permitir|\
    取消|不允许|不允許";

/// Chinese has no spaces, so these longer words are set aside before shorter ones are looked for.
const OTHER_WORDS: [&str; 9] =
    ["支付宝", "支付方式", "付款方式", "待付款", "已发送", "已删除", "已购买", "已安装", "最近删除"];

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

/// Text as words, each with a space on both sides.
pub(crate) struct Words(String);

impl Words {
    pub fn new(text: &str) -> Self {
        let text = OTHER_WORDS
            .iter()
            .fold(fold(&thenar_core::text::shorten(text, 600)), |text, word| text.replace(word, "某"));
        let mut spaced = String::new();
        let mut last = ' ';
        for c in text.nfd().filter(|c| !is_combining_mark(*c)).nfc() {
            if is_unspaced(c) != is_unspaced(last) {
                spaced.push(' ');
            }
            spaced.push(if c.is_alphanumeric() { c } else { ' ' });
            last = c;
        }
        Self(format!(" {} ", spaced.split_whitespace().collect::<Vec<_>>().join(" ")))
    }

    /// Splits `sendButton` and `send_button` alike.
    pub fn of_id(id: &str) -> Self {
        let pairs = id.chars().zip(std::iter::once(' ').chain(id.chars()));
        let parted = pairs
            .flat_map(|(c, before)| (c.is_uppercase() && before.is_lowercase()).then_some(' ').into_iter().chain([c]));
        Self::new(&parted.collect::<String>())
    }

    pub fn is_empty(&self) -> bool {
        self.0.trim().is_empty()
    }

    /// Whether it is as short as a button's label.
    pub fn is_short(&self) -> bool {
        self.0.split_whitespace().count() <= 10 && self.0.chars().filter(|c| is_unspaced(*c)).count() <= 16
    }

    fn places(&self, phrases: Phrases) -> impl Iterator<Item = usize> {
        phrases.split('|').flat_map(move |phrase| {
            let whole = move |at: &usize| {
                phrase.ends_with(is_unspaced)
                    || self.0[..*at].ends_with(' ') && self.0[at + phrase.len()..].starts_with(' ')
            };
            self.0.match_indices(phrase).map(|(at, _)| at).filter(whole)
        })
    }

    pub fn has(&self, phrases: Phrases) -> bool {
        self.places(phrases).next().is_some()
    }

    pub fn starts_with(&self, phrases: Phrases) -> bool {
        self.places(phrases).any(|at| at == 1)
    }

    pub fn is(&self, phrases: Phrases) -> bool {
        phrases.split('|').any(|phrase| phrase == self.0.trim())
    }
}
