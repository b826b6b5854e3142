"""Words that people use in headings and cells. Case, accents and punctuation do not matter; `_` joins a phrase."""

# Where a heading has words of several concepts, the earliest here wins: `city_name` is a city, `dob_day` a day.
CONCEPTS = {
    "phonetic": "soundex metaphone dmetaphone nysiis phonetic phonex sdx",
    "label": "cluster cluster_id entity entity_id ent_id truth true_id match_id is_match dup_id duplicate_of",
    "record_id": "rec_id record_id unique_id uid uuid guid row_id row rownum rownames index_level index unnamed "
    "serial record_no record_number rec_no line_no seq",
    "remark": "note notes remark remarks comment comments description narrative observaciones observacoes notas "
    "comentarios commentaire remarques bemerkung bemerkungen opmerkingen uwagi примечание ملاحظات 备注",
    "stamp": "created updated modified timestamp snapshot exported imported loaded",
    "national_id": "ssn soc_sec soc_sec_id social_security national_id national_number nhs nhs_number nino nin nid "
    "dni nie cedula curp rut cpf pesel bsn nir personnummer cpr passport pasaporte passeport aadhaar codice_fiscale "
    "id_number id_card documento tc_kimlik снилс инн паспорт الرقم_الوطني 身份证 身份证号",
    "phone": "phone telephone tel mobile cell cellphone telefono telefone telefon telefoon celular movil portable "
    "телефон هاتف الهاتف 电话 電話 電話番号",
    "email": "email e_mail correo courriel",
    "postcode": "postcode post_code postal postal_code zip zipcode pc cp plz postleitzahl cep kod_pocztowy "
    "postnummer pincode индекс 邮编 郵便番号",
    "house_number": "house_number house_no house_num house hse_num hse_no street_number street_no street_num "
    "hausnummer hausnr huisnummer civico дом",
    "latitude": "latitude lat latitud latitudine breitengrad breedtegraad enlem широта خط_العرض 纬度 緯度 위도",
    "longitude": "longitude lon lng long longitud longitudine langengrad lengtegraad boylam долгота خط_الطول 经度 "
    "経度 경도",
    "age": "age edad idade alter eta leeftijd wiek alder yas umur возраст вік العمر عمر 年龄 年齢 나이",
    "day": "day dd dia jour tag giorno dag dzien gun день يوم",
    "month": "month mon mm mo mth mes mois monat mese maand miesiac manad месяц شهر",
    "year": "year yr yy yyyy yob ano anio annee jahr anno jaar rok yil год рік سنة",
    "sex": "sex gender sexo genero sexe genre geschlecht sesso geslacht plec kjonn kon cinsiyet gjinia spol pol "
    "jenis_kelamin jinsia пол стать الجنس جنس جنسیت מין φύλο लिंग 性别 性別 성별",
    "suffix": "suffix sufx name_suffix",
    "middle_name": "middle middle_name midl midl_name mname mi middle_initial segundo_nombre second_given patronymic "
    "drugie_imie отчество по_батькові",
    "family_name": "last_name last lname surname surnames sname sur_name family_name fam_name apellido apellidos "
    "sobrenome apelido nom_de_famille nom_famille nachname familienname zuname cognome achternaam nazwisko prijmeni "
    "efternamn etternavn efternavn sukunimi soyad soyadi mbiemri prezime vezeteknev фамилия прізвище اللقب الكنية "
    "العائلة اسم_العائلة نام_خانوادگی שם_משפחה επώνυμο उपनाम 姓 姓氏 성",
    "given_name": "first_name name_first name_frst voornamen given given_name given_names gname forename forenames "
    "christian_name nombres nombre_de_pila primeiro_nome prenom prenoms vorname rufname voornaam imie jmeno fornamn "
    "fornavn etunimi keresztnev prenume имя ім_я الاسم_الأول שם_פרטי 名 名字",
    "street": "street str calle rua rue strasse straat ulica улица вулиця شارع",
    "address": "address addr direccion domicilio endereco morada adresse anschrift indirizzo adres адрес адреса "
    "العنوان 地址 住所",
    "city": "city town village suburb locality municipality muni municipio ciudad localidad cidade ville commune "
    "stadt wohnort gemeinde citta comune woonplaats gemeente miasto miejscowosc sehir город місто المدينة 城市",
    "district": "district county distrito kreis powiat ilce район",
    "region": "state province region dept department departamento provincia estado departement bundesland "
    "governorate wojewodztwo область регион المحافظة 省",
    "country": "country pais pays paese kraj страна",
    "place": "place location birthplace pob lugar lieu ort luogo plaats miejsce место مكان",
    "occupation": "occupation occup job profession ocupacion profesion profissao beruf beroep zawod профессия المهنة",
    "attribute": "race ethnicity ethnic religion nationality education educ marital status party title "
    "prefix name_prefix raza etnia",
    "date": "date dt dob dod ddn bdate birthday birthdate fecha data datum tarih tarehe tanggal дата تاريخ תאריך "
    "ημερομηνία 日期 生年月日 생년월일",
    "full_name": "full_name whole_name complete_name nombre_completo nome_completo nom_complet "
    "nom_prenom nom_et_prenom nombre_apellido nombre_y_apellido nombre_y_apellidos nombres_y_apellidos "
    "apellidos_y_nombres apellidos_nombres nome_e_cognome cognome_e_nome vor_und_nachname first_and_last_name "
    "imie_i_nazwisko ad_soyad фио піб الاسم_الكامل 姓名 氏名 성명",
    # Whole, given or family, as the other columns and the values show.
    "name": "name names nam nm fname first frst pername nombre nome nom naam navn namn nume nimi emri ime "
    "ad adi nama jina الاسم اسم نام שם όνομα नाम 名前 이름",
    "id": "id household household_id hh_id house_id",
}

QUALIFIERS = {
    "birth": "birth born dob yob pob bdate birthday birthdate birthplace nacimiento nac nascimento nasc naissance "
    "nais naiss ddn "
    "geburt geburts geb nascita geboorte urodzenia narozeni dogum lindjes lahir рождения народження الميلاد الولادة "
    "تولد לידה γέννησης 出生 生年月日 생년월일",
    "death": "death died dod muerte defuncion fallecimiento obito morte deces tod todes sterbe overlijden zgonu "
    "смерти الوفاة 死亡",
    "mother": "mother mothers madre mae mere mutter moeder matki матери الأم",
    "father": "father fathers padre pai pere vater vader ojca отца الأب",
    "spouse": "spouse husband wife conyuge conjoint",
    "other": "employer work workplace business company school hospital doctor physician gp attorney lawyer witness "
    "informant interviewer enumerator perpetrator guardian dependent dependant kin emergency empleador empresa "
    "testigo declarante denunciante entrevistador perpetrador employeur temoin arbeitgeber",
    "maiden": "maiden former previous nee soltera solteira jeune_fille geburtsname rodowe девичья",
    "alias": "alias aliases aka also_known_as nickname nicknames nick preferred apodo alcunha vulgo surnom spitzname "
    "kunya прозвище позывной 别名",
    "mailing": "mailing mail",
    "1": "primer primero paterno",
    "2": "second segundo materno",
}

OTHER_PEOPLE = ("mother", "father", "spouse", "other")

FILLERS = (
    "of the s de del la le du da do di van der code cd no nr num number numero desc abbrv at "
    "raw clean std person patient victim client voter res residence home victima persona paciente"
)

# Never a value, in a field of any kind.
UNKNOWN = (
    "unknown, unk, unkn, not known, n k, n a, n d, s d, not available, not applicable, not stated, not given, "
    "not recorded, not provided, not specified, unspecified, undetermined, unidentified, undefined, missing, no data, "
    "no name, unnamed, dont know, do not know, refused, tbd, fnu, lnu, nmn, none, nn, n n, xx, xxx, xxxx, "
    "desconocido, desconocida, se desconoce, se ignora, ignorado, ignorada, sin dato, sin datos, sin informacion, "
    "sin nombre, no sabe, no identificado, no identificada, no registra, no aplica, no consta, desconhecido, "
    "desconhecida, nao informado, nao consta, sem informacao, inconnu, inconnue, non renseigne, unbekannt, "
    "keine angabe, sconosciuto, sconosciuta, onbekend, nieznany, nieznana, brak danych, okand, ukjent, ukendt, "
    "bilinmiyor, nepoznato, неизвестно, неизвестен, неизвестна, нет данных, невідомо, "
    "غير معروف, مجهول, مجهول الهوية, نامعلوم, לא ידוע, 不明, 不详, 未知, 미상"
)
# Unknown in most fields, but people are called Na, Null and Nan.
UNKNOWN_UNLESS_NAME = "na, null, nan, nil, nat, blank"
# Written in place of a name, though they may be labels in other fields.
NO_NAME = (
    "baby boy, baby girl, male child, female child, infant, newborn, daughter, granddaughter, grandson, wife, husband, "
    "anonymous, john doe, jane doe, recien nacido, recien nacida, anonimo, anonima"
)
ALSO_FAMILY_NAMES = "husband, newborn"
# Initials, in a name, unless they are typed with a slash.
INITIALS = "n a, n k, n d, s d"
# What databases and spreadsheets write, exactly.
ERROR_CELLS = r"\N #REF! #VALUE! #DIV/0! #NAME? #NUM! #NULL! <NA> (null) (NULL) (blank) [NULL]"

FEMALE = (
    "f female fem woman women girl w femenino femenina mujer feminino mulher femme feminin weiblich frau femmina "
    "femminile donna vrouw k kobieta kvinna kvinne kvinde kadin ж жен женский женщина жіноча "
    "أنثى انثى زن נקבה 女 女性 여"
)
MALE = (
    "m male masc man men boy h masculino hombre varon homem homme masculin mannlich maennlich mann maschio maschile "
    "uomo mezczyzna mand erkek м муж мужской мужчина ч чоловіча ذكر مرد זכר 男 男性 남"
)
